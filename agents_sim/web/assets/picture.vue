<template>
  <img :src="src" :alt="alt" class="picture" @click="clicked" />
</template>

<script>
module.exports = {
  methods: {
    clicked(event) {
      this.pick([event.offsetX / event.target.width, event.offsetY / event.target.height]);
    },
  },
};
</script>
