# `cpack` makes a tarball that brings its shared libraries along, and a .deb that depends on them.

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_CONTACT "The Rushlight project")
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
string(TOLOWER "rushlight-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}"
       CPACK_PACKAGE_FILE_NAME)
set(CPACK_PROJECT_CONFIG_FILE "${CMAKE_CURRENT_LIST_DIR}/package_contents.cmake")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

find_program(RUSH_DPKG_QUERY dpkg-query)
if(RUSH_DPKG_QUERY AND NOT CMAKE_CROSSCOMPILING)
  list(APPEND CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
      "Runs what torch.export saved, and trains through libtorch's C++ API, with no Python.")
  # What only a back end needs is not required, so dpkg-shlibdeps would ask for too much.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "liblapack3, libvulkan1")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS openmpi-bin)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_RUSH_NEEDED_LIBRARIES ${rush_needed_libraries})
endif()
include(CPack)
