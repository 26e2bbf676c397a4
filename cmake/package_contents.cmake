# CPack reads this for each kind of package.

if(CPACK_GENERATOR STREQUAL "TGZ")
  list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build_folder)
  set(CPACK_MONOLITHIC_INSTALL ON)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS "${build_folder}" rushlight bundled /)
  return()
endif()

set(packages libc6 libstdc++6)
foreach(file ${CPACK_RUSH_NEEDED_LIBRARIES})
  file(REAL_PATH "${file}" file)
  cmake_path(GET file FILENAME name)
  execute_process(COMMAND dpkg-query --search "*/${name}" OUTPUT_VARIABLE owner ERROR_QUIET)
  if(NOT owner MATCHES "^([^:]+):")
    message(FATAL_ERROR "No installed package holds ${file}, so a .deb cannot depend on it. "
                        "Make the tarball alone: cpack -G TGZ")
  endif()
  list(APPEND packages "${CMAKE_MATCH_1}")
endforeach()
execute_process(COMMAND dpkg-query --show "--showformat=\${Package} (>= \${Version})\n" ${packages}
                OUTPUT_VARIABLE depends OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
# Any revision of the release that it was built with will do.
string(REGEX REPLACE "[-+~][^ )]*\\)" ")" depends "${depends}")
string(REPLACE "\n" ", " CPACK_DEBIAN_PACKAGE_DEPENDS "${depends}")
