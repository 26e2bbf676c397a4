#pragma once

#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

/// Draws the loss of each step as an SVG file: faintly as it was, and boldly as a running mean.
inline void save_loss_curve(const std::vector<float>& losses, const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "w");
  if (file == nullptr) throw std::runtime_error("cannot write " + path);
  double highest = 1e-6;
  for (const float loss : losses) highest = std::isfinite(loss) && loss > highest ? loss : highest;
  const auto steps = static_cast<double>(losses.size());
  const auto x_of = [&](double step) { return 60 + 560 * step / std::fmax(steps, 1); };
  const auto y_of = [&](double loss) { return 320 - 300 * loss / highest; };

  std::fputs(
      "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 660 370' font-family='sans-serif' "
      "font-size='12'>\n<rect width='660' height='370' fill='white'/>\n"
      "<text x='340' y='360' text-anchor='middle'>step</text>\n"
      "<text transform='translate(14 170) rotate(-90)' text-anchor='middle'>loss</text>\n",
      file);
  for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    const double y = y_of(share * highest);
    std::fprintf(file,
                 "<path d='M60 %.1f H620' stroke='#ddd'/>\n"
                 "<text x='54' y='%.1f' text-anchor='end'>%.2f</text>\n"
                 "<text x='%.1f' y='338' text-anchor='middle'>%.0f</text>\n",
                 y, y + 4, share * highest, x_of(share * steps), share * steps);
  }
  for (const double window : {1.0, 1 + steps / 50}) {
    std::fprintf(file, "<polyline fill='none' stroke='%s' points='",
                 window == 1 ? "#f3c9a5" : "#c2410c");
    double mean = 0;
    double step = 0;
    for (const float loss : losses) {
      ++step;
      if (!std::isfinite(loss)) continue;
      mean += (loss - mean) / std::fmin(step, window);
      std::fprintf(file, "%.1f,%.1f ", x_of(step), y_of(mean));
    }
    std::fputs("'/>\n", file);
  }
  std::fputs("</svg>\n", file);
  if (std::fclose(file) != 0) throw std::runtime_error("cannot write " + path);
}
