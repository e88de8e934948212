# cmake -DPAGE=page.html -DOUT=page.inc -P embed_page.cmake
# Puts the page's style sheet and scripts into it, and writes it as C++ string literals.
get_filename_component(folder ${PAGE} DIRECTORY)
file(READ ${PAGE} page)

file(READ ${folder}/page.css style)
string(REPLACE "<link rel=\"stylesheet\" href=\"page.css\">" "<style>\n${style}</style>" page "${page}")
string(REGEX MATCHALL "src=\"[a-z_]+\\.js\"" sources "${page}")
foreach(source ${sources})
  string(REGEX REPLACE "src=\"(.*)\"" "\\1" name ${source})
  file(READ ${folder}/${name} script)
  string(REPLACE "<script ${source}></script>" "<script>\n${script}</script>" page "${page}")
endforeach()

# In pieces, since compilers limit a literal's length.
string(LENGTH "${page}" length)
set(literals "std::string()")
foreach(start RANGE 0 ${length} 16000)
  string(SUBSTRING "${page}" ${start} 16000 piece)
  string(APPEND literals " + R\"prof_page(${piece})prof_page\"")
endforeach()
file(WRITE ${OUT} "${literals}\n")
