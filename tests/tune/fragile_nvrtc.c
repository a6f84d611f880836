// Stands in for NVRTC: it aborts on a tile_n of 32, refuses one of 48, and "compiles" the rest.

#include <stdlib.h>
#include <string.h>

int nvrtcVersion(int* major, int* minor) {
  *major = 13;
  *minor = 0;
  return 0;
}

int nvrtcCompileProgram(void* program, int count, const char* const* options) {
  (void)program;
  for (int i = 0; i < count; ++i) {
    if (strcmp(options[i], "-DTILE_N=32") == 0) abort();
    if (strcmp(options[i], "-DTILE_N=48") == 0) return 6;
  }
  return 0;
}

const char* nvrtcGetErrorString(void) { return "NVRTC_ERROR_COMPILATION"; }

#define SUCCEEDS(name) \
  int name(void) { return 0; }
SUCCEEDS(nvrtcCreateProgram)
SUCCEEDS(nvrtcDestroyProgram)
SUCCEEDS(nvrtcGetProgramLogSize)
SUCCEEDS(nvrtcGetProgramLog)
SUCCEEDS(nvrtcGetPTXSize)
SUCCEEDS(nvrtcGetPTX)
SUCCEEDS(nvrtcGetCUBINSize)
SUCCEEDS(nvrtcGetCUBIN)
