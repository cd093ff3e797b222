paddock_module(USES artifacts backend base cpu engine kernels net protocol remote stats text vllm
               weights)
