lcd_component(dag
  buffer.cpp
  chunks.cpp
  coarsening.cpp
  dataflow.cpp
  fusion.cpp
  graph.cpp
  operand_sources.cpp
  packing.cpp
  panels.cpp
  record_uses.cpp
  records.cpp
  regions.cpp
  stage_rows.cpp
  stages.cpp
  task_tracker.cpp
  tiles.cpp
  LINK TBB::tbbmalloc)
