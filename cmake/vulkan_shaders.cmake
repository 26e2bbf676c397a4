# Compiles each shader to SPIR-V, and sets `shader_sources` to what embeds the results.
#
# A shader's line "// Forms: FLOAT32 INT64 TEXTURES" lists what it computes in. TEXTURES is float32
# with operands that may be textures, and TEXTURES64 is float64 with those. Each form is compiled to
# reach buffers through bindings, and again to reach them by address.

file(GLOB shaders CONFIGURE_DEPENDS "${vulkan_folder}/shaders/*.comp")
set(arithmetic_of_FLOAT32 "Float32, false")
set(arithmetic_of_TEXTURES "Float32, true")
set(arithmetic_of_FLOAT64 "Float64, false")
set(arithmetic_of_TEXTURES64 "Float64, true")
set(macros_of_TEXTURES64 -DFLOAT64 -DTEXTURES)
set(arithmetic_of_INT64 "Int64, false")
set(is_addressed_BOUND false)
set(is_addressed_ADDRESSED true)

set(shader_sources)
set(arrays "")
set(entries "")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/vulkan/spirv")
foreach(shader ${shaders})
  cmake_path(GET shader STEM name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${shader}")
  file(STRINGS "${shader}" forms REGEX "^// Forms: ")
  string(REGEX MATCHALL "[A-Z][A-Z0-9]+" forms "${forms}")
  foreach(form ${forms})
    foreach(reach BOUND ADDRESSED)
      set(variant ${name}_${form}_${reach})
      set(words "${PROJECT_BINARY_DIR}/vulkan/spirv/${variant}.inc")
      add_custom_command(OUTPUT "${words}"
                         COMMAND "${RUSH_GLSLC}" --target-env=vulkan1.2 -Werror -mfmt=c -D${form}
                                 ${macros_of_${form}} -D${reach} -MD -MF "${words}.d" "${shader}"
                                 -o "${words}"
                         DEPENDS "${shader}"
                         DEPFILE "${words}.d"
                         COMMENT "Building shader ${variant}" VERBATIM)
      list(APPEND shader_sources "${words}")
      string(APPEND arrays "const uint32_t ${variant}[] =\n#include \"spirv/${variant}.inc\"\n;\n")
      string(APPEND entries "{\"${name}\", Arithmetic::${arithmetic_of_${form}}, "
                            "${is_addressed_${reach}}, ${variant}},\n")
    endforeach()
  endforeach()
endforeach()

set(source "${PROJECT_BINARY_DIR}/vulkan/compiled_shaders.cpp")
file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT [[
#include "backends/vulkan/runtime/shaders.h"

namespace rush::vulkan_backend {

@arrays@
std::span<const CompiledShader> compiled_shaders() {
  static constexpr CompiledShader kShaders[] = {
@entries@  };
  return kShaders;
}

}  // namespace rush::vulkan_backend
]])
set_source_files_properties("${source}" PROPERTIES OBJECT_DEPENDS "${shader_sources}")
list(APPEND shader_sources "${source}")
