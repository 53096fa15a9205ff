cmake_minimum_required(VERSION 3.18)
project(simulator LANGUAGES C)
find_package(dsml REQUIRED)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_library(simulator MODULE simulator.c)
target_link_libraries(simulator PRIVATE dsml::plugin)
# simulator.so, beside the job file.
set_target_properties(simulator PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR})
