"""Processes that analyse frames, so that every core is used and a crash costs one frame.

    main process ── forker ── workers, one for each core
                 └─ GPU process, where there is a GPU

The main process keeps all state: queue, limits, journal, recipes and the list of models. The forker loads and warms
everything once, and forks each worker from that, so workers share its memory and a new one is ready at once.
"""
