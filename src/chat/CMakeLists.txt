paddock_layer(USES base LINKS ICU::uc)
