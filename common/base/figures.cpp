#include "common/base/figures.hpp"

namespace picket {

void Figures::begin_section(std::string_view title) {
  text_ += fmt::format("{}# {}\r\n", text_.empty() ? "" : "\r\n", title);
}

void Figures::add_state(const Figure& figure, bool state, std::string_view if_so,
                        std::string_view if_not) {
  add(figure.field, state ? if_so : if_not);
  measure(figure.metric, state);
}

void Figures::add_line(std::string_view field, fmt::format_args value) {
  text_ += fmt::format("{}:{}\r\n", field, fmt::vformat("{}", value));
}

}  // namespace picket
