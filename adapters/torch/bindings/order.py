from ...binding import same_names

BINDINGS = {
    **same_names("torch.", "sort argsort"),
    **same_names("torch.", "topk kthvalue", positional=2),
}
