#version 460
// Forms: FLOAT32 FLOAT64 INT64 TEXTURES TEXTURES64

#include "include/operands.glsl"
#include "include/short_formulas.glsl"

#define apply short_formula
#include "include/steps.glsl"
