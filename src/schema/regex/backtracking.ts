import type { AST } from '@eslint-community/regexpp'

/** From one position: in how many ways a node can match, and the work of trying them all. */
interface Cost {
  readonly ways: number
  readonly steps: number
}

/** An upper bound on the steps that a backtracking engine takes to search a text of this length. */
export function worstCaseSteps(pattern: AST.Pattern, length: number): number {
  return pattern.alternatives.reduce((sum, { elements }) => {
    const [first] = elements
    const starts = first?.type === 'Assertion' && first.kind === 'start' ? 1 : length + 1
    return sum + length + starts * sequenceCost(elements, length).steps
  }, 0)
}

function sequenceCost(elements: readonly AST.Element[], length: number): Cost {
  let ways = 1
  let steps = 1
  for (const element of elements) {
    const cost = costOf(element, length)
    steps += ways * cost.steps
    ways *= cost.ways
  }
  return { ways, steps }
}

function choiceCost(alternatives: readonly AST.Alternative[], length: number): Cost {
  return alternatives
    .map(({ elements }) => sequenceCost(elements, length))
    .reduce((a, b) => ({ ways: a.ways + b.ways, steps: a.steps + b.steps }))
}

function costOf(node: AST.Element, length: number): Cost {
  switch (node.type) {
    case 'Group':
    case 'CapturingGroup':
      return choiceCost(node.alternatives, length)
    case 'Backreference':
      return { ways: 1, steps: length + 1 }
    case 'Quantifier': {
      const body = costOf(node.element, length)
      // Only the required rounds may match nothing.
      const rounds = Math.min(node.max, node.min + length)
      const longest = body.ways === 1 ? 1 : body.ways ** rounds
      return { ways: (rounds - node.min + 1) * longest, steps: (rounds + 1) * longest * body.steps }
    }
    case 'Assertion': {
      if (node.kind !== 'lookahead' && node.kind !== 'lookbehind') return { ways: 1, steps: 1 }
      const { ways, steps } = choiceCost(node.alternatives, length)
      // A look-behind runs right to left, so any of its ways may come before any of its steps.
      return { ways: 1, steps: node.kind === 'lookahead' ? steps : ways * steps }
    }
    default:
      return { ways: 1, steps: 1 }
  }
}
