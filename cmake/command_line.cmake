# The program `rushlight`.

rush_require(CLI11)
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(rushlight_cli ${cli_sources})
target_link_libraries(rushlight_cli PRIVATE rushlight_internal CLI11::CLI11)
target_compile_options(rushlight_cli PRIVATE -O1)
target_compile_definitions(rushlight_cli PRIVATE RUSH_VERSION="${PROJECT_VERSION}")
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set(libraries "${rush_origin}/${bin_to_lib}")
set_target_properties(rushlight_cli PROPERTIES OUTPUT_NAME rushlight
                      INSTALL_RPATH "${libraries};${libraries}/${rush_bundle_folder}")
rush_install(rushlight_cli)
