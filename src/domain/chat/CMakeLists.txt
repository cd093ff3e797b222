paddock_module(USES base LINKS ICU::uc)
