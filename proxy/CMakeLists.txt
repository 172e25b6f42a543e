picket_module(routing USES common_catalog common_topology)
picket_module(relay USES proxy_routing common_access common_settings OpenSSL::Crypto)
picket_module(server USES proxy_relay common_control common_monitor common_runtime)
