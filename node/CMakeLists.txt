picket_module(store USES common_catalog)
picket_module(commands USES node_store)
