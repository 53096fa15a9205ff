! A simulator that knows nothing of dsml: the number of people ill on each day of an SIR epidemic.
subroutine simulate(infection, recovery, days, ill) bind(c)
  use, intrinsic :: iso_c_binding, only: c_double, c_int
  implicit none
  real(c_double), value :: infection, recovery
  integer(c_int), value :: days
  real(c_double), intent(out) :: ill(days)
  integer, parameter :: steps_per_day = 20
  real(c_double), parameter :: people = 1000, dt = 1.0_c_double / steps_per_day
  real(c_double) :: susceptible, infected, cases
  integer :: day, step

  susceptible = people - 1
  infected = 1
  do day = 1, days
    do step = 1, steps_per_day
      cases = dt * infection * susceptible * infected / people
      susceptible = susceptible - cases
      infected = infected + cases - dt * recovery * infected
    end do
    ill(day) = infected
  end do
end subroutine simulate
