RIGHT = {
    "paddle-kthvalue-0d-gradient": {"input": 5},
    "paddle-topk-half-gradient": {"input": [0, 5]},
}
