# Cross-builds for 64-bit Windows with MinGW. tools/cross_dependencies.sh prepares the folder that
# RUSH_CROSS_ROOT names, for a machine that cannot fetch the dependencies from GitHub.

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)

set(CMAKE_FIND_ROOT_PATH /usr/x86_64-w64-mingw32 "${RUSH_CROSS_ROOT}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_CROSSCOMPILING_EMULATOR wine)

foreach(package HWY FMT SIMDJSON)
  if(EXISTS "${RUSH_CROSS_ROOT}/sources/${package}")
    set(FETCHCONTENT_SOURCE_DIR_${package} "${RUSH_CROSS_ROOT}/sources/${package}" CACHE PATH "")
  endif()
endforeach()
