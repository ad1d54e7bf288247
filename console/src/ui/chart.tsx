import { useEffect, useEffectEvent, useRef, type ReactNode } from 'react'
import uPlot from 'uplot'
import { clock } from '../format.ts'
import { useTheme } from '../theme.ts'

export interface Series {
  readonly label: string
  /** The name of a colour in base.css. */
  readonly colour: string
  readonly values: readonly (number | undefined)[]
  readonly dash?: readonly number[]
}

interface Props {
  readonly label: string
  /** Milliseconds since the epoch. */
  readonly times: readonly number[]
  readonly series: readonly Series[]
  readonly format: (value: number) => string
  /** Counts are drawn as bars, each series over the one before. */
  readonly bars?: boolean
  readonly height?: number
}

export function Chart(props: Props): ReactNode {
  const { label, times, series } = props
  const holder = useRef<HTMLDivElement>(null)
  const plot = useRef<uPlot>(undefined)
  const theme = useTheme()
  const look = JSON.stringify(series.map(({ values, ...rest }) => rest))

  const create = useEffectEvent((element: HTMLElement) => new uPlot(optionsOf(props, element), dataOf(props), element))
  useEffect(() => {
    const element = holder.current as HTMLElement
    const chart = (plot.current = create(element))
    const observer = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: chart.height }))
    observer.observe(element)
    return () => {
      observer.disconnect()
      chart.destroy()
    }
  }, [theme, look])
  useEffect(() => plot.current?.setData(dataOf({ times, series })), [times, series])

  return <div ref={holder} className="chart" role="img" aria-label={label} />
}

function dataOf({ times, series }: Pick<Props, 'times' | 'series'>): uPlot.AlignedData {
  return [[...times], ...series.map(({ values }) => values.map((value) => value ?? null))]
}

function optionsOf({ series, format, bars, height = 170 }: Props, element: HTMLElement): uPlot.Options {
  // A canvas knows no CSS variables, so the element resolves them.
  const colourOf = (name: string): string => {
    element.style.color = `var(--${name})`
    return getComputedStyle(element).color
  }
  const axis = { stroke: colourOf('muted'), font: `11px ${getComputedStyle(element).fontFamily}`, gap: 4 }
  return {
    width: element.clientWidth,
    height,
    ms: 1,
    padding: [10, 8, 0, 0],
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    legend: { markers: { width: 0, fill: (_, index) => `var(--${series[index - 1]?.colour})` } },
    scales: {
      x: { range: ({ data: [times] }, min, max) => withMargin(min, max, times.length) },
      y: { range: (_, __, max) => [0, (max || 1) * 1.1] },
    },
    axes: [
      { ...axis, size: 24, space: 80, grid: { show: false }, ticks: { show: false }, values: timeLabels },
      {
        ...axis,
        size: 48,
        space: 26,
        grid: { stroke: colourOf('line'), width: 1 },
        ticks: { show: false },
        values: (_, ticks) => ticks.map((tick) => (bars && !Number.isInteger(tick) ? '' : format(tick))),
      },
    ],
    series: [
      { value: (_, time: number | null) => (time === null ? '' : clock(time)) },
      ...series.map(({ label, colour, dash }): uPlot.Series => {
        const stroke = colourOf(colour)
        const value = (_: uPlot, each: number | null): string => (each === null ? '' : format(each))
        return bars
          ? {
              label,
              value,
              width: 0,
              fill: stroke,
              points: { show: false },
              paths: uPlot.paths.bars?.({ size: [0.72] }),
            }
          : {
              label,
              value,
              width: 1.5,
              stroke,
              dash: dash && [...dash],
              spanGaps: true,
              points: { show: isSparse, size: 4, fill: stroke },
            }
      }),
    ],
  }
}

/** A lone value makes no line. */
function isSparse({ data }: uPlot, series: number): boolean {
  return Array.from(data[series] ?? []).filter((value) => value !== null).length < 3
}

/** Half a bucket on each side, so that the outer bars are whole. */
function withMargin(min: number, max: number, points: number): [number, number] {
  const margin = points > 1 ? (max - min) / (points - 1) / 2 : 5000
  // Ticks fall on whole seconds only if the ends do.
  return [Math.floor((min - margin) / 1000) * 1000, Math.ceil((max + margin) / 1000) * 1000]
}

function timeLabels(_: uPlot, ticks: number[], __: number, ___: number, stepMs: number): string[] {
  const style: Intl.DateTimeFormatOptions =
    stepMs >= 86_400_000 ? { day: 'numeric', month: 'short' } : { timeStyle: stepMs < 60_000 ? 'medium' : 'short' }
  return ticks.map((tick) => new Date(tick).toLocaleString('en-GB', style))
}
