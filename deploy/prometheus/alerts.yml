groups:
  - name: toolcrib-nodes
    rules:
      - alert: ToolcribDown
        expr: up{job="toolcrib"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} does not answer Prometheus.'
      - alert: ToolcribStoreUnreachable
        expr: toolcrib_store_unconfirmed_seconds > 60
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} has lost its store, and refuses calls once limits.maxStale has passed.'
      - alert: ToolcribRecordsDropped
        expr: increase(toolcrib_records_dropped_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} is losing call records.'
      - alert: ToolcribConfigRefused
        expr: toolcrib_config_valid == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} runs on its last good config. toolcrib status says what is wrong.'

  - name: toolcrib-health
    rules:
      - alert: ToolcribSourceDown
        expr: min by (source) (toolcrib_source_up) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'The source {{ $labels.source }} is down, and its tools are hidden.'
      - alert: ToolcribToolFailing
        expr: |
          sum by (tool, version) (rate(toolcrib_calls_total{result=~"tool_error|timeout|unavailable"}[10m]))
            / sum by (tool, version) (rate(toolcrib_calls_total[10m])) > 0.1
          and sum by (tool, version) (increase(toolcrib_calls_total[10m])) >= 20
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.tool }}@{{ $labels.version }} fails {{ $value | humanizePercentage }} of its calls.'
      - alert: ToolcribToolSlow
        expr: |
          histogram_quantile(0.95, sum by (tool, version, le) (rate(toolcrib_call_duration_seconds_bucket[10m]))) > 30
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'One call in twenty to {{ $labels.tool }}@{{ $labels.version }} takes over 30 s.'

  - name: toolcrib-contract
    rules:
      - alert: ToolcribSourceDrifted
        expr: count by (source) (max by (source, tool, version) (toolcrib_version_drifted)) > 0
        labels: { severity: critical }
        annotations:
          summary: 'The source {{ $labels.source }} changed in place, and no longer accepts calls to a released version.'
      - alert: ToolcribConsumerHit
        expr: count by (consumer) (max by (consumer, tool, version) (toolcrib_version_broken{consumer!=""})) > 0
        labels: { severity: critical }
        annotations:
          summary: 'A tool of {{ $labels.consumer }} was changed or dropped. "toolcrib status" suggests a bridge.'
      - alert: ToolcribInvalidOutputs
        expr: sum by (tool, version) (rate(toolcrib_calls_total{result="invalid_output"}[10m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.tool }}@{{ $labels.version }} gives results that break its output schema.'
      - alert: ToolcribCallsRefused
        expr: |
          sum by (consumer, tool) (rate(toolcrib_calls_total{result=~"invalid_arguments|stale_definition"}[15m]))
            / sum by (consumer, tool) (rate(toolcrib_calls_total[15m])) > 0.25
          and sum by (consumer, tool) (increase(toolcrib_calls_total[15m])) >= 20
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.consumer }} calls {{ $labels.tool }} with wrong arguments or an old definition.'

  - name: toolcrib-spread
    rules:
      - alert: ToolcribDeprecatedVersionEnding
        expr: |
          sum by (consumer, tool, version) (rate(toolcrib_deprecated_calls_total[1h])) > 0
          and on (tool, version) toolcrib_version_sunset_timestamp_seconds - time() < 7 * 86400
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.consumer }} still calls {{ $labels.tool }}@{{ $labels.version }}, whose date is near or past.'

  - name: toolcrib-routing
    rules:
      - alert: ToolcribRolledBack
        expr: time() - max by (tool, version) (toolcrib_version_rolled_back_timestamp_seconds) < 3600
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.tool }}@{{ $labels.version }} was rolled back. toolcrib audit says why.'
      - alert: ToolcribRolloutPaused
        expr: max by (target) (toolcrib_rollout_paused) == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: 'The rollout of {{ $labels.target }} waits for a person.'
      # Too small a share is normal where tags choose who takes part, so only too large a one is reported.
      - alert: ToolcribSplitTooLarge
        expr: |
          sum by (rollout) (rate(toolcrib_rollout_calls_total{side="candidate"}[10m]))
            / sum by (rollout) (rate(toolcrib_rollout_calls_total{side!="canary"}[10m]))
            - max by (rollout) (max_over_time(toolcrib_rollout_intended_ratio[10m])) > 0.2
          and sum by (rollout) (increase(toolcrib_rollout_calls_total[10m])) >= 100
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'The candidate of {{ $labels.rollout }} gets far more calls than intended. A few busy users can cause this.'
      - alert: ToolcribResolverSlow
        expr: |
          histogram_quantile(0.99, sum by (instance, le) (rate(toolcrib_resolve_duration_seconds_bucket[10m]))) > 0.01
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'The resolver p99 of {{ $labels.instance }} is over 10 ms.'

  - name: toolcrib-loading
    rules:
      - alert: ToolcribSearchesFindNothing
        expr: |
          sum by (consumer) (rate(toolcrib_searches_total{outcome!="found"}[1h]))
            / sum by (consumer) (rate(toolcrib_searches_total[1h])) > 0.3
          and sum by (consumer) (increase(toolcrib_searches_total[1h])) >= 20
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.consumer }} often searches for tools that it does not have or cannot use.'
