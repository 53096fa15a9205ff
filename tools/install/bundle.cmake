# For the wheel, at install time: copies in the libraries that dsml needs, but for MPI and those that
# every Linux has. They get new names, so that none stands in for another package's in a Python.
set(root $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX})
file(GET_RUNTIME_DEPENDENCIES RESOLVED_DEPENDENCIES_VAR needed
     EXECUTABLES ${built}/bin/dsml ${built}/bin/dsml-train LIBRARIES ${built}/lib/libdsml.so.1
     PRE_EXCLUDE_REGEXES "^ld-|^lib(c|m|z|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+|mpi)\\.so")

function(patch)
  execute_process(COMMAND patchelf ${ARGN} RESULT_VARIABLE status)
  if(status)
    message(FATAL_ERROR "patchelf ${ARGN}: ${status}")
  endif()
endfunction()

foreach(library ${needed})
  get_filename_component(name ${library} NAME)
  get_filename_component(file ${library} REALPATH)
  file(INSTALL ${file} DESTINATION ${root}/lib/bundled RENAME dsml-${name})
  patch(--set-soname dsml-${name} ${root}/lib/bundled/dsml-${name})
  patch(--set-rpath $ORIGIN ${root}/lib/bundled/dsml-${name})
  list(APPEND renaming --replace-needed ${name} dsml-${name})
endforeach()

# pip has installed the package itself.
file(REMOVE_RECURSE ${root}/share/dsml/python ${root}/bin/dsml-report)
file(GLOB users ${root}/bin/* ${root}/lib/libdsml.so.1 ${root}/lib/bundled/* ${root}/lib/dsml/systems/*)
foreach(user ${users})
  patch(${renaming} ${user})
endforeach()
