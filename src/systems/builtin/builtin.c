#include "systems/builtin/builtin.h"

extern const dsml_system ou_system, walk_system, taffy_system, wiener_system;
extern const dsml_system sphere_system, ellipsoid_system, rosenbrock_system, rastrigin_system;

const dsml_system *const built_in_systems[] = {
    &ou_system,        &walk_system,      &taffy_system,
    &sphere_system,    &ellipsoid_system, &rosenbrock_system,
    &rastrigin_system, &wiener_system,    NULL};
