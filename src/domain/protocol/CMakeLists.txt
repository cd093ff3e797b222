paddock_module(USES base chat formats net)
