dsml_installed_system(meta-learner)
