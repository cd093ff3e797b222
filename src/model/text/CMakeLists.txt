paddock_module(USES base chat LINKS rust_bridge)
