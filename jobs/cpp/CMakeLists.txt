cmake_minimum_required(VERSION 3.18)
project(clinic LANGUAGES CXX)
find_package(dsml REQUIRED)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_library(clinic MODULE plugin.cpp)
target_link_libraries(clinic PRIVATE dsml::plugin)
target_compile_features(clinic PRIVATE cxx_std_17)
# clinic.so, beside the job file.
set_target_properties(clinic PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR})
