paddock_module(USES artifacts backend base chat cpu engine kernels net protocol remote stats text vllm
               weights)
