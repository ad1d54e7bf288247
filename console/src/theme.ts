import { createStore, savedStore, useStore } from './store.ts'

/** `light` or `dark`; without one the system's holds. */
export const chosenTheme = savedStore('theme')

const prefersDark = matchMedia('(prefers-color-scheme: dark)')
const theme = createStore('')

function apply(): void {
  const name = chosenTheme.get() ?? (prefersDark.matches ? 'dark' : 'light')
  document.documentElement.style.colorScheme = name
  theme.set(name)
}

apply()
chosenTheme.subscribe(apply)
prefersDark.addEventListener('change', apply)

export function useTheme(): string {
  return useStore(theme)
}
