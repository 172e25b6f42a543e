picket_module(store USES common_catalog)
