lcd_component(dag
  buffer.cpp
  chunks.cpp
  dataflow.cpp
  graph.cpp
  operand_sources.cpp
  packing.cpp
  panels.cpp
  regions.cpp
  stage_rows.cpp
  stages.cpp
  task_tracker.cpp
  tiles.cpp
  LINK TBB::tbbmalloc)
