# promtool test rules alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: a healthy registry raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="toolcrib"}', values: 1x90 }
      - { series: 'toolcrib_store_unconfirmed_seconds', values: 1x90 }
      - { series: 'toolcrib_records_dropped_total', values: 5x90 }
      - { series: 'toolcrib_config_valid', values: 1x90 }
      - { series: 'toolcrib_source_up{source="s"}', values: 1x90 }
      - { series: 'toolcrib_calls_total{consumer="c",tool="t",version="1",result="ok"}', values: 0+100x90 }
      - { series: 'toolcrib_calls_total{consumer="c",tool="t",version="1",result="timeout"}', values: 0+5x90 }
      - { series: 'toolcrib_calls_total{consumer="c",tool="t",version="1",result="invalid_arguments"}', values: 0+9x90 }
      - { series: 'toolcrib_calls_total{consumer="c",tool="rare",version="1",result="timeout"}', values: 0+1x90 }
      - { series: 'toolcrib_deprecated_calls_total{consumer="c",tool="t",version="1"}', values: 0+100x90 }
      - { series: 'toolcrib_version_sunset_timestamp_seconds{tool="t",version="1"}', values: 2592000x90 }
      - { series: 'toolcrib_version_rolled_back_timestamp_seconds{tool="t",version="2"}', values: 0x90 }
      - { series: 'toolcrib_rollout_paused{rollout="r",target="t@2"}', values: 0x90 }
      - { series: 'toolcrib_rollout_intended_ratio{rollout="r",target="t@2"}', values: 0.25x90 }
      - { series: 'toolcrib_rollout_calls_total{rollout="r",side="baseline"}', values: 0+70x90 }
      - { series: 'toolcrib_rollout_calls_total{rollout="r",side="candidate"}', values: 0+30x90 }
      - { series: 'toolcrib_rollout_calls_total{rollout="r",side="canary"}', values: 0+500x90 }
      - { series: 'toolcrib_searches_total{consumer="c",outcome="found"}', values: 0+9x90 }
      - { series: 'toolcrib_searches_total{consumer="c",outcome="no_fit"}', values: 0+1x90 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 80m, exp_samples: [] }

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - { series: 'up{job="toolcrib"}', values: 0x90 }
      - { series: 'toolcrib_store_unconfirmed_seconds', values: 0+60x90 }
      - { series: 'toolcrib_records_dropped_total', values: 0+5x90 }
      - { series: 'toolcrib_config_valid', values: 0x90 }
      - { series: 'toolcrib_source_up{source="s"}', values: 0x90 }
      - { series: 'toolcrib_calls_total{consumer="c",tool="t",version="1",result="timeout"}', values: 0+10x90 }
      - { series: 'toolcrib_calls_total{consumer="c",tool="t",version="1",result="invalid_output"}', values: 0+1x90 }
      - { series: 'toolcrib_calls_total{consumer="c",tool="t",version="1",result="stale_definition"}', values: 0+9x90 }
      - { series: 'toolcrib_call_duration_seconds_bucket{tool="t",version="1",le="30"}', values: 0+5x90 }
      - { series: 'toolcrib_call_duration_seconds_bucket{tool="t",version="1",le="60"}', values: 0+10x90 }
      - { series: 'toolcrib_call_duration_seconds_bucket{tool="t",version="1",le="+Inf"}', values: 0+10x90 }
      - { series: 'toolcrib_resolve_duration_seconds_bucket{le="0.01"}', values: 0+5x90 }
      - { series: 'toolcrib_resolve_duration_seconds_bucket{le="0.05"}', values: 0+10x90 }
      - { series: 'toolcrib_resolve_duration_seconds_bucket{le="+Inf"}', values: 0+10x90 }
      - { series: 'toolcrib_version_broken{consumer="c",tool="t",version="1",state="absent"}', values: 1x90 }
      - { series: 'toolcrib_version_drifted{source="s",tool="t",version="1"}', values: 1x90 }
      - { series: 'toolcrib_deprecated_calls_total{consumer="c",tool="t",version="1"}', values: 0+1x90 }
      - { series: 'toolcrib_version_sunset_timestamp_seconds{tool="t",version="1"}', values: 86400x90 }
      - { series: 'toolcrib_version_rolled_back_timestamp_seconds{tool="t",version="2"}', values: 4000x90 }
      - { series: 'toolcrib_rollout_paused{rollout="r",target="t@2"}', values: 1x90 }
      - { series: 'toolcrib_rollout_intended_ratio{rollout="r",target="t@2"}', values: 0.05x90 }
      - { series: 'toolcrib_rollout_calls_total{rollout="r",side="baseline"}', values: 0+50x90 }
      - { series: 'toolcrib_rollout_calls_total{rollout="r",side="candidate"}', values: 0+50x90 }
      - { series: 'toolcrib_searches_total{consumer="c",outcome="found"}', values: 0+5x90 }
      - { series: 'toolcrib_searches_total{consumer="c",outcome="no_fit"}', values: 0+5x90 }
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 80m
        exp_samples: [{ labels: '{}', value: 17 }]
