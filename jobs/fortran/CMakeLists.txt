cmake_minimum_required(VERSION 3.18)
project(epidemic LANGUAGES C Fortran)
find_package(dsml REQUIRED)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_library(epidemic MODULE plugin.c epidemic.f90)
target_link_libraries(epidemic PRIVATE dsml::plugin)
# epidemic.so, beside the job file.
set_target_properties(epidemic PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR})
