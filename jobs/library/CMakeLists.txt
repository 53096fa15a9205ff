cmake_minimum_required(VERSION 3.18)
project(minimise C)
find_package(dsml REQUIRED)

add_executable(minimise main.c)
target_link_libraries(minimise dsml::dsml)

if(TARGET dsml::static)
  add_executable(minimise-static main.c)
  target_link_libraries(minimise-static dsml::static)
endif()
