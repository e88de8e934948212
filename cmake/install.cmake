# What `cmake --install` gives. Each part finds the others by a relative path, so the tree can move.
include(CMakePackageConfigHelpers)

install(FILES proto/trace.proto DESTINATION ${CMAKE_INSTALL_DATADIR}/libprof)
install(FILES README.md LD_PRELOAD.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

# Installs what `prof ARGS...` prints.
function(install_output_of_prof folder name)
  set(file ${PROJECT_BINARY_DIR}/generated/${name})
  add_custom_command(OUTPUT ${file} COMMAND prof ${ARGN} > ${file} DEPENDS prof)
  add_custom_target(prof_text_${name} ALL DEPENDS ${file})
  install(FILES ${file} DESTINATION ${folder})
endfunction()

if(PROF_BUILD_ANALYZER)
  install(TARGETS prof)
  set(share ${CMAKE_INSTALL_DATADIR})
  install_output_of_prof(${CMAKE_INSTALL_MANDIR}/man1 prof.1 --man)
  install_output_of_prof(${share}/bash-completion/completions prof.bash --completions bash)
  install_output_of_prof(${share}/${PROF_ZSH_FOLDER} _prof --completions zsh)
  install_output_of_prof(${share}/fish/vendor_completions.d prof.fish --completions fish)
endif()

if(PROF_BUILD_LIBRARY)
  install(TARGETS prof_library EXPORT prof INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(TARGETS prof_osrt)
  install(TARGETS prof-probe DESTINATION libexec)
  install(DIRECTORY libprof/include/prof TYPE INCLUDE)

  set(package ${CMAKE_INSTALL_LIBDIR}/cmake/prof)
  install(EXPORT prof NAMESPACE prof:: FILE profConfig.cmake DESTINATION ${package})
  # The API only grows.
  write_basic_package_version_file(generated/profConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
  install(FILES ${PROJECT_BINARY_DIR}/generated/profConfigVersion.cmake DESTINATION ${package})

  file(RELATIVE_PATH include_from_pkgconfig
    ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/prof.pc.in generated/prof.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/generated/prof.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_PACKAGE_CONTACT "The libprof project")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY ${PROJECT_DESCRIPTION})
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "libprof.so records any CUDA program, and prof says what to fix first.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
