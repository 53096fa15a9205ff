pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# lld links the many programs here in a fifth of the time.
include(CheckLinkerFlag)
check_linker_flag(C -fuse-ld=lld DSML_HAS_LLD)
if(DSML_HAS_LLD)
  add_link_options(-fuse-ld=lld)
endif()

file(GLOB support CONFIGURE_DEPENDS support/*.c support/*.cpp)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC dsml_trainer dsml_cli dsml_library PkgConfig::CHECK)

# Each LAYER/test_NAME.c is a Check program.
file(GLOB_RECURSE suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
foreach(source ${suites})
  string(REGEX REPLACE "/test_|/" "_" name ${source})
  string(REGEX REPLACE "\\.c$" "" name ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} test_support)
  target_compile_options(${name} PRIVATE -Wno-pedantic) # Check's macros are not
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Each plugins/NAME.c is a system for the whole-run tests.
file(GLOB plugins CONFIGURE_DEPENDS plugins/*.c)
foreach(source ${plugins})
  get_filename_component(name ${source} NAME_WE)
  add_library(plugin_${name} MODULE ${source})
  target_link_libraries(plugin_${name} dsml::plugin)
  set_target_properties(plugin_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                                                  LIBRARY_OUTPUT_DIRECTORY plugins)
endforeach()
