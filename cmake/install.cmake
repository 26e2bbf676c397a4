include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/rushlight")
set(exported_targets ${rush_shipped_library} rushlight_static rushlight_torch)
if(TARGET rushlight_distributed)
  list(APPEND exported_targets rushlight_distributed)
endif()
install(TARGETS ${exported_targets} EXPORT rushlight)
install(DIRECTORY include/ "${rush_generated}/include/" TYPE INCLUDE)
install(DIRECTORY compat/ "${rush_generated_compat}/"
        DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/rushlight/compat")
install(FILES LICENSE README.md docs/third-party.md TYPE DOC)

# The names under which the dynamic linker looks for our dependencies.
set(rush_needed_names)
foreach(file ${rush_needed_libraries})
  file(REAL_PATH "${file}" file)
  cmake_path(GET file FILENAME name)
  string(REGEX REPLACE "(\\.so\\.[0-9]+).*" "\\1" name "${name}")
  list(APPEND rush_needed_names "${name}")
  if(NOT name MATCHES "\\.so\\.")
    continue()
  endif()
  # Only a tarball and a wheel bring them along.
  install(PROGRAMS "${file}" RENAME "${name}" COMPONENT bundled EXCLUDE_FROM_ALL
          DESTINATION "${CMAKE_INSTALL_LIBDIR}/${rush_bundle_folder}")
  if(SKBUILD)
    install(PROGRAMS "${file}" RENAME "${name}" COMPONENT python
            DESTINATION "rushlight/${rush_bundle_folder}")
  endif()
endforeach()

# A wheel holds the libraries beside the module. It can hold no link, so each takes its soname.
if(SKBUILD)
  foreach(library ${rush_shipped_library} rushlight_distributed)
    install(PROGRAMS $<TARGET_FILE:${library}> RENAME $<TARGET_SONAME_FILE_NAME:${library}>
            DESTINATION rushlight COMPONENT python)
  endforeach()
  foreach(library rushlight_cuda rushlight_mpi rushlight_nccl rushlight_vulkan)
    if(TARGET ${library})
      install(TARGETS ${library} LIBRARY DESTINATION rushlight COMPONENT python)
    endif()
  endforeach()
  install(FILES docs/third-party.md DESTINATION rushlight COMPONENT python)
  add_custom_target(rushlight_wheel DEPENDS rushlight_python ${rush_shipped_library})
endif()

install(EXPORT rushlight NAMESPACE rushlight:: FILE rushlightTargets.cmake
        DESTINATION "${package_folder}")
configure_package_config_file(cmake/rushlightConfig.cmake.in rushlightConfig.cmake
                              INSTALL_DESTINATION "${package_folder}" PATH_VARS CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(rushlightConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/rushlightConfig.cmake"
              "${PROJECT_BINARY_DIR}/rushlightConfigVersion.cmake" DESTINATION "${package_folder}")

# Its paths start from the file itself, so the installation may move.
foreach(folder LIBDIR INCLUDEDIR)
  file(RELATIVE_PATH pkgconfig_to_${folder} "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
       "${CMAKE_INSTALL_FULL_${folder}}")
  string(REGEX REPLACE "/$" "" pkgconfig_to_${folder} "${pkgconfig_to_${folder}}")
endforeach()
list(TRANSFORM rush_needed_names PREPEND "-l:" OUTPUT_VARIABLE static_flags)
list(JOIN static_flags " " static_flags)
configure_file(cmake/rushlight.pc.in rushlight.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/rushlight.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
