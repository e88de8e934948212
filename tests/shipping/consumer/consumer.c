/* consumer PATH: records an empty trace there. */
#include <prof/prof.h>
#include <stdio.h>

int main(int argc, char** argv) {
  if (argc != 2 || prof_configure("output", argv[1]) != PROF_OK || prof_start() != PROF_OK)
    return 1;
  puts("started");
  return prof_stop() == PROF_OK ? 0 : 1;
}
