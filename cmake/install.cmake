include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/rushlight")
install(TARGETS rushlight rushlight_torch rushlight_distributed EXPORT rushlight)
install(DIRECTORY include/ "${rush_generated}/include/" TYPE INCLUDE)
install(DIRECTORY compat/ "${rush_generated_compat}/"
        DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/rushlight/compat")
install(FILES LICENSE TYPE DOC)
# The library's dependencies are all private, so its exported target is the whole package.
install(EXPORT rushlight NAMESPACE rushlight:: FILE rushlightConfig.cmake
        DESTINATION "${package_folder}")
write_basic_package_version_file("${PROJECT_BINARY_DIR}/rushlightConfigVersion.cmake"
                                 COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/rushlightConfigVersion.cmake" DESTINATION "${package_folder}")
