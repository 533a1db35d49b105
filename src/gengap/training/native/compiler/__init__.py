"""From a function of small tensors to C++, in about a second.

    function -> tape (its operators) -> lowering (loops and products) -> program -> library

torch's own compiler needs half a minute for one update, and its code bakes every constant in.
"""
