cmake_minimum_required(VERSION 3.18)
set(version_file ${CMAKE_CURRENT_LIST_DIR}/src/python/dsml/__init__.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_file})
file(STRINGS ${version_file} version_line REGEX "^__version__")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(dsml VERSION ${version} LANGUAGES C CXX
        DESCRIPTION "Training without gradients for anything that can be simulated and scored")

option(DSML_TESTS "Build the tests" OFF)
option(DSML_WERROR "Treat warnings as errors" OFF)
option(DSML_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
set(DSML_DEBUG_INFO -g1 CACHE STRING "A release's debugging information; -g1 has lines, -g variables")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Libraries from a cluster's modules are then found after installing too.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# Fused multiply-adds would make a lane's bits depend on the loop that ran it. The other
# floating-point flags change no value, and let loops vectorise.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd)
# GCC clears a struct with `rep stos`, whose start takes Intel CPUs a twentieth of the cheapest rounds.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-mmemset-strategy=libcall:-1:noalign>)
endif()
add_compile_options(-ffunction-sections -fdata-sections) # so that libdsml can leave code out
add_compile_options($<$<CONFIG:Release>:${DSML_DEBUG_INFO}>)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-unused-parameter)
add_compile_options(-Wno-missing-field-initializers) # structs grow at the end
add_compile_definitions(_GNU_SOURCE)
if(DSML_WERROR)
  add_compile_options(-Werror)
endif()
if(DSML_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# The public header, and nothing else.
add_library(dsml_plugin INTERFACE)
add_library(dsml::plugin ALIAS dsml_plugin)
target_include_directories(dsml_plugin INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:include>)
target_link_libraries(dsml_plugin INTERFACE m)
target_compile_options(dsml_plugin INTERFACE
                       $<$<COMPILE_LANG_AND_ID:C,GNU,Clang>:-ffp-contract=off>
                       $<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang>:-ffp-contract=off>)
set_target_properties(dsml_plugin PROPERTIES EXPORT_NAME plugin)

add_subdirectory(src)
add_subdirectory(tools)
include(tools/install/install.cmake)

if(DSML_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
