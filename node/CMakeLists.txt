picket_module(store USES common_catalog)
picket_module(persist USES node_store liblzf::liblzf)
picket_module(commands USES node_store)
picket_module(server USES node_commands node_persist common_runtime)
