find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
dsml_layer(toml dsml_base)
target_include_directories(dsml_toml SYSTEM PRIVATE ${TOML_INCLUDE_DIR})
# Reading a job takes no time, and compiling the parser does.
set_source_files_properties(parse.cpp PROPERTIES COMPILE_OPTIONS "-O1;-g0")
