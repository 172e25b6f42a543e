picket_module(consensus USES common_topology)
picket_module(detector USES common_topology)
picket_module(planner USES sentinel_detector)
picket_module(core USES sentinel_consensus sentinel_planner)
