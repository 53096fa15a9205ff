// A simulator that knows nothing of dsml: a day at a clinic, with its own objects and generator.
#ifndef CLINIC_HPP
#define CLINIC_HPP

#include <algorithm>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <vector>

class Clinic {
public:
  explicit Clinic(double mean_visit) : mean_visit_(mean_visit) {
    if (mean_visit <= 0)
      throw std::invalid_argument("a visit must take some time");
  }

  // The minutes that patients wait and that the doctor sits idle, given the gaps between
  // appointments.
  double minutes_lost(const std::vector<double> &gaps, std::uint64_t seed) const {
    std::mt19937_64 generator(seed);
    std::gamma_distribution<double> visit(4, mean_visit_ / 4);
    double lost = 0, waiting = 0;
    for (double gap : gaps) {
      double overrun = waiting + visit(generator) - gap;
      lost += std::abs(overrun);
      waiting = std::max(overrun, 0.0);
    }
    return lost;
  }

private:
  double mean_visit_;
};

#endif
