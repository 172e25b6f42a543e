#include "cli/drill/drill.hpp"

namespace picket::cli {
Status drill(const DrillOptions&) { return fail("drills are not in this build"); }
std::string describe_scenarios() { return ""; }
}  // namespace picket::cli
