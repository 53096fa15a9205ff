# dsml::plugin is for systems and families. dsml::dsml and dsml::static are the library.
include(${CMAKE_CURRENT_LIST_DIR}/dsml-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/dsml-static.cmake OPTIONAL) # a manylinux wheel has none
