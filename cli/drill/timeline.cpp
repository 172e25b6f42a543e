/// The drill's HTML report: the table, then for each run when each server acknowledged writes.

#include <algorithm>

#include <fmt/format.h>

#include "cli/drill/report.hpp"

namespace picket::cli {
namespace {

constexpr double kLabelWidth = 190;
constexpr double kPlotWidth = 740;
constexpr int kRowHeight = 28;
/// Acknowledgements closer than this are drawn as one bar. A node's client writes less often.
constexpr Duration kUnbroken = 25ms;
constexpr Duration kUnbrokenAtNode = 3 * kUnbroken;

constexpr const char* kPageHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Picket drill</title>
<style>
  :root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
  body { max-width: 960px; margin: 2em auto; padding: 0 1em }
  table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
  th, td { padding: .3em .6em; text-align: right; border-bottom: 1px solid #8884 }
  th { font-size: 12px } th:first-child, td:first-child { text-align: left }
  h2 { margin: 1.8em 0 .3em; font-size: 1.15em } ol { margin: 0; columns: 2; column-gap: 3em; font-size: 13px }
  .pass { color: #1a8f4c } .fail { color: #d43d3d }
  svg text { fill: currentColor; font-size: 12px } svg line { stroke: currentColor }
  .track { fill: #8882 } .served { fill: #2f9e68 } .outage { fill: #e8a33d }
</style>
<h1>Picket drill</h1>
)";

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    safe += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : std::string(1, c);
  }
  return safe;
}

double x_of(const Trial& trial, Instant at) {
  return kLabelWidth + kPlotWidth * (at - trial.began) / (trial.ended - trial.began);
}

std::string draw_lane(const Trial& trial, const Lane& lane, int y) {
  const auto bar = [y](const char* kind, double x, double width) {
    return fmt::format(R"(<rect class="{}" x="{:.1f}" y="{}" width="{:.1f}" height="18"/>)", kind,
                       x, y, std::max(width, 1.0));
  };
  std::string svg = fmt::format(R"(<text y="{}">{}</text>)", y + 14, escaped(lane.name));
  svg += bar("track", kLabelWidth, kPlotWidth);
  const std::vector<Instant>& times = lane.acknowledged;
  const bool measured = &lane == trial.lanes.data();
  const Duration unbroken = measured ? kUnbroken : kUnbrokenAtNode;
  const auto span = [&](const char* kind, Instant from, Instant to) {
    svg += bar(kind, x_of(trial, from), x_of(trial, to) - x_of(trial, from));
  };
  for (size_t first = 0, last = 0; first < times.size(); first = ++last) {
    while (last + 1 < times.size() && times[last + 1] - times[last] < unbroken) ++last;
    span("served", times[first], times[last]);
  }
  const auto outage = std::ranges::adjacent_find(
      times, [&](Instant earlier, Instant later) { return later - earlier == trial.outage; });
  if (measured && outage != times.end()) span("outage", outage[0], outage[1]);
  return svg + "\n";
}

std::string draw_trial(const Trial& trial) {
  const int bottom = kRowHeight * static_cast<int>(trial.lanes.size() + 1);
  std::string html = fmt::format("<h2>{}: {} ms without writes</h2>\n", trial.scenario->name,
                                 to_millis(trial.outage));
  if (!trial.findings.clean())
    html += fmt::format("<p class=\"fail\">{}</p>\n", escaped(describe_violations(trial)));
  html += fmt::format(R"(<svg role="img" viewBox="0 0 {} {}">)", kLabelWidth + kPlotWidth + 10,
                      bottom + 16);
  int y = 0;
  for (const Lane& lane : trial.lanes) html += draw_lane(trial, lane, y += kRowHeight);

  std::string legend;
  int number = 0;
  for (const auto& [at, text] : trial.events) {
    // Labels alternate between two heights, since events can be close together.
    ++number;
    html += fmt::format(R"(<line x1="{0:.1f}" x2="{0:.1f}" y1="24" y2="{1}"/>)"
                        R"(<text x="{0:.1f}" y="{2}" text-anchor="middle">{3}</text>)",
                        x_of(trial, at), bottom - 4, number % 2 == 1 ? 21 : 10, number);
    legend += fmt::format("<li>{} ms: {}</li>", to_millis(at - trial.began), escaped(text));
  }
  html += fmt::format(R"(<text x="{0}" y="{2}">0</text>)"
                      R"(<text x="{1}" y="{2}" text-anchor="end">{3} ms</text>)",
                      kLabelWidth, kLabelWidth + kPlotWidth, bottom + 10,
                      to_millis(trial.ended - trial.began));
  return html + "</svg>\n<ol>" + legend + "</ol>\n";
}

}  // namespace

std::string DrillReport::html() const {
  std::string page = kPageHead;
  page += fmt::format("<p class=\"{}\"><strong>{}</strong></p>\n<table>\n",
                      passed() ? "pass" : "fail", escaped(verdict()));
  const char* tag = "th";
  for (const auto& row : rows()) {
    page += "<tr>";
    for (const std::string& cell : row) page += fmt::format("<{0}>{1}</{0}>", tag, escaped(cell));
    page += "</tr>\n";
    tag = "td";
  }
  page +=
      "</table>\n<p>Below, green is the time in which a server acknowledged writes, and amber is "
      "the outage.</p>\n";
  for (const Trial& trial : trials) page += draw_trial(trial);
  return page + "</html>\n";
}

}  // namespace picket::cli
