# dsml-report with its Python package, the man pages and shell completion. None needs Python or
# a network to be built.
include(GNUInstallDirs)

# Colons part the package_parents. A relative one starts from the launcher's folder,
# so an installed tree can be moved.
function(write_launcher folder program module package_parents)
  configure_file(launcher.py.in ${folder}/${program} @ONLY)
endfunction()

set(sources ${PROJECT_SOURCE_DIR}/src/python)
write_launcher(${PROJECT_BINARY_DIR}/bin dsml-papers papers.command
               ${sources}:${CMAKE_CURRENT_SOURCE_DIR})
write_launcher(${PROJECT_BINARY_DIR}/bin dsml-report dsml.report.command ${sources})
write_launcher(${CMAKE_CURRENT_BINARY_DIR} dsml-report dsml.report.command ../share/dsml/python)
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/dsml-report DESTINATION bin)
install(DIRECTORY ${sources}/dsml DESTINATION share/dsml/python PATTERN __pycache__ EXCLUDE)
configure_file(${sources}/dsml/policy.py ${PROJECT_BINARY_DIR}/lib/dsml/runner/gymnasium_policy.py COPYONLY)
install(FILES ${sources}/dsml/policy.py RENAME gymnasium_policy.py DESTINATION lib/dsml/runner)

# Man pages are made from --help, and completion reads --help as it runs, so neither can drift.
set(pages ${PROJECT_BINARY_DIR}/share/man/man1)
set(report_help ${sources}/dsml/report/help.txt)
add_custom_command(
  OUTPUT ${pages}/dsml.1 ${pages}/dsml-train.1 ${pages}/dsml-report.1
  COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/shell/write-man-pages $<TARGET_FILE_DIR:dsml>
          ${report_help} ${pages}
  DEPENDS dsml dsml-train ${report_help} shell/write-man-pages shell/help-to-man.awk
  COMMENT "Writing the man pages"
  VERBATIM)
add_custom_target(man_pages ALL DEPENDS ${pages}/dsml.1)
install(DIRECTORY ${pages} TYPE MAN)

# bash-completion loads the file that has the command's name.
foreach(program dsml dsml-train dsml-report)
  install(FILES shell/completion.bash RENAME ${program}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()
install(FILES shell/completion.zsh RENAME _dsml
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
