# cmake -B out -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc && cmake --build out
cmake_minimum_required(VERSION 3.16)
project(demo C ASM)

set(CORE cortex-a55 CACHE STRING "The core that the kernels are scheduled for")
find_program(FUGATO fugato)

add_custom_command(
  OUTPUT kernels.s kernels.h
  COMMAND ${FUGATO} compile ${CMAKE_CURRENT_SOURCE_DIR}/kernels.c --target ${CORE} -o kernels.s --header kernels.h
  DEPENDS kernels.c
  VERBATIM)

add_executable(demo main.c kernels.s kernels.h)
target_include_directories(demo PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(demo PRIVATE -mcpu=${CORE})
target_link_options(demo PRIVATE -static)
