# A ball thrown through air. Reads "NAME VALUE" lines, and prints how far it flies.
{ input[$1] = $2 }

END {
  angle = input["degrees"] * atan2(1, 1) / 45
  u = input["speed"] * cos(angle)
  v = input["speed"] * sin(angle)
  for (dt = 0.001; y + v * dt >= 0; y += v * dt) {
    x += u * dt
    slowing = input["drag"] * sqrt(u * u + v * v) * dt
    u -= slowing * u
    v -= slowing * v + 9.81 * dt
  }
  printf "range = %.9f m\n", x - u * y / v
}
